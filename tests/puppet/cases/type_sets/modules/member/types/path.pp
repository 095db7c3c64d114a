type Member::Path = String
