# Serves the shop.
class role::web inherits role::base {
  include profile::web
}
