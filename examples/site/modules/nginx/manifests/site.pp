# Serves one host name.
define nginx::site (
  Util::Path $root,
  Util::Port $port = 80,
) {
  include nginx

  file { "/etc/nginx/sites-enabled/${title}":
    notify  => Class['nginx::service'],
    content => @("CONF"),
      server {
        listen ${port};
        server_name ${title};
        root ${root};
      }
      | CONF
  }

  firewall::allow { "nginx ${title}":
    port => $port,
  }
}
