# Where the files of a site are served from.
function profile::docroot(Util::Host $host) >> Util::Path {
  "/srv/www/${host.downcase}"
}
