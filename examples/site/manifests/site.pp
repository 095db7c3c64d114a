File { backup => false }

node /^web\d+/ {
  include role::web
}

node /^db\d+/ {
  include role::database
}

node default {
  include role::base
}
