# Installs and runs nginx.
class nginx (
  Optional[Integer[1]] $workers = undef,
) {
  contain nginx::service

  package { 'nginx':
    ensure => installed,
  }
  -> file { '/etc/nginx/conf.d/workers.conf':
    content => "worker_processes ${first_set($workers, 'auto')};\n",
  }
  ~> Class['nginx::service']
}
