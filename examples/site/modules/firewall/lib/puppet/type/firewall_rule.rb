Puppet::Type.newtype(:firewall_rule) do
  @doc = 'One rule of the input chain.'

  ensurable
  newparam(:name, namevar: true)
  newproperty(:rule)
end
