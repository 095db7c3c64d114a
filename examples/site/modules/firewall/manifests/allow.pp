# Opens one port.
define firewall::allow (
  Util::Port         $port,
  Enum['tcp', 'udp'] $protocol = 'tcp',
) {
  include firewall

  firewall_rule { "allow ${title}":
    rule => "${protocol} dport ${port} accept",
  }
}
