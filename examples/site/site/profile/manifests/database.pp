# The shop's database.
class profile::database (
  Sensitive[String] $password = lookup('shop::database_password'),
) {
  contain postgres

  postgres::database { 'shop':
    password => $password,
  }
}
