type Taken::Ports = Integer
type Environment::Net = TypeSet[{
  pcore_version => '1.0.0',
  types         => { Port => Integer },
}]
