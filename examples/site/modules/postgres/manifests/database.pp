# One database, and the role that owns it.
define postgres::database (
  Sensitive[String] $password,
) {
  require postgres

  exec { "create database ${title}":
    command     => ['/usr/local/sbin/create-database', $title],
    environment => ["PASSWORD=${password.unwrap}"],
    creates     => "/var/lib/postgresql/${title}.created",
    user        => 'postgres',
  }
}
