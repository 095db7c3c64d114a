# Keeps nginx running.
class nginx::service {
  service { 'nginx':
    ensure => running,
    enable => true,
  }
}
