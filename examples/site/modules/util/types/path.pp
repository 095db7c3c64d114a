type Util::Path = Pattern[/\A\/[^\n]*\z/]
