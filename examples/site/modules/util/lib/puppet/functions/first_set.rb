# The first argument that is not undef.
Puppet::Functions.create_function(:first_set) do
  def first_set(*values)
    values.compact.first
  end
end
