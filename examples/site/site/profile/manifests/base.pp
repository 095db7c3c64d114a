# What every machine gets.
class profile::base (
  Array[Util::Host] $time_servers = ['0.time.example.com', '1.time.example.com'],
) {
  include firewall

  class { 'ntp':
    servers => $time_servers,
  }

  firewall::allow { 'ssh':
    port => 22,
  }
}
