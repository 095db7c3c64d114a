class profile::base {
  include ntp::server
  include backup, backup::nightly

  if $facts['os']['family'] == Debian {
    warn('this profile is for Red Hat')
  }
}
