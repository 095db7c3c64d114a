# Installs and runs PostgreSQL.
class postgres (
  Util::Port $port = 5432,
) {
  package { 'postgresql':
    ensure => installed,
  }
  -> service { 'postgresql':
    ensure => running,
  }

  firewall::allow { 'postgres':
    port => $port,
  }
}
