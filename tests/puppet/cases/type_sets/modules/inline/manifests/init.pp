class inline {}
type Inline = TypeSet[{
  pcore_version => '1.0.0',
  types         => { Host => String, Port => Integer },
}]
type Inline::Broken = String
