# Closes every port that no firewall::allow opens.
class firewall {
  package { 'nftables':
    ensure => installed,
  }
  -> service { 'nftables':
    ensure => running,
    enable => true,
  }

  Firewall_rule <| |> ~> Service['nftables']
}
