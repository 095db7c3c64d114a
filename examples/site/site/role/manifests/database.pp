# Holds the shop's data.
class role::database inherits role::base {
  include profile::database
}
