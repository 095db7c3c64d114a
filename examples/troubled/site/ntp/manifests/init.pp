# An old local copy, which hides the one from the Puppetfile.
class ntp {}
