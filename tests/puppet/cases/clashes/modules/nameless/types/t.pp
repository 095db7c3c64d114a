type Nameless::T = String
