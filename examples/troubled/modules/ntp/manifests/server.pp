class ntp::server {
  include ntp
}
