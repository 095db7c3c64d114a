# The shop's web server.
class profile::web (
  Hash[Util::Host, Hash] $sites = { 'shop.example.com' => { 'port' => 443 } },
) {
  contain nginx

  $sites.each |$host, $settings| {
    nginx::site { $host:
      * => util::merge({ 'root' => profile::docroot($host) }, $settings),
    }
  }
}
