type Util::Host = Pattern[/\A[a-z0-9][a-z0-9.-]*\z/]
