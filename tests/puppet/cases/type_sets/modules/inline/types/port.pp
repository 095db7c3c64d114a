type Inline::Port = Integer
