type String = TypeSet[{
  pcore_version => '1.0.0',
  types         => { Port => Integer },
}]
