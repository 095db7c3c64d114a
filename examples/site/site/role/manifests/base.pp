# A machine with no other job.
class role::base {
  include profile::base
}
