type Taken::Ports = TypeSet[{
  pcore_version => '1.0.0',
  types         => { Http => Integer },
}]
