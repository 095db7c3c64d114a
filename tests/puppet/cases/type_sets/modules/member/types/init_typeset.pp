type Member = TypeSet[{
  pcore_version => '1.0.0',
  types         => { Host => String, Port => Integer, Path => String },
}]
