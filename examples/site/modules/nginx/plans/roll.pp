# Reloads the servers one at a time.
plan nginx::roll(Array[String] $targets) {
  $targets.each |$target| {
    run_task('nginx::reload', $target)
  }
}
