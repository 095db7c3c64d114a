# Merges hashes. A later key wins.
Puppet::Functions.create_function(:'util::merge') do
  dispatch :merge do
    repeated_param 'Hash', :hashes
  end

  def merge(*hashes)
    hashes.reduce({}, :merge)
  end
end
