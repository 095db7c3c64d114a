define component($alias, $audit, $before, $loglevel, $name, $noop, $notify, $require, $schedule, $stage, $subscribe, $tag) {}
define exec($alias, $audit, $before, $command, $creates, $cwd, $environment, $group, $loglevel, $logoutput, $name, $noop, $notify, $onlyif, $path, $provider, $refresh, $refreshonly, $require, $returns, $schedule, $stage, $subscribe, $tag, $timeout, $tries, $try_sleep, $umask, $unless, $user) {}
define file($alias, $audit, $backup, $before, $checksum, $checksum_value, $content, $ctime, $ensure, $force, $group, $ignore, $links, $loglevel, $max_files, $mode, $mtime, $name, $noop, $notify, $owner, $path, $provider, $purge, $recurse, $recurselimit, $replace, $require, $schedule, $selinux_ignore_defaults, $selrange, $selrole, $seltype, $seluser, $show_diff, $source, $source_permissions, $sourceselect, $stage, $staging_location, $subscribe, $tag, $target, $type, $validate_cmd, $validate_replacement) {}
define filebucket($alias, $audit, $before, $loglevel, $name, $noop, $notify, $path, $port, $require, $schedule, $server, $stage, $subscribe, $tag) {}
define group($alias, $allowdupe, $attribute_membership, $attributes, $audit, $auth_membership, $before, $ensure, $forcelocal, $gid, $ia_load_module, $loglevel, $members, $name, $noop, $notify, $provider, $require, $schedule, $stage, $subscribe, $system, $tag) {}
define notify($alias, $audit, $before, $loglevel, $message, $name, $noop, $notify, $require, $schedule, $stage, $subscribe, $tag, $withpath) {}
define package($adminfile, $alias, $allow_virtual, $allowcdrom, $audit, $before, $category, $command, $configfiles, $description, $enable_only, $ensure, $flavor, $install_only, $install_options, $instance, $loglevel, $mark, $name, $noop, $notify, $package_settings, $platform, $provider, $reinstall_on_refresh, $require, $responsefile, $root, $schedule, $source, $stage, $status, $subscribe, $tag, $uninstall_options, $vendor) {}
define resources($alias, $audit, $before, $loglevel, $name, $noop, $notify, $purge, $require, $schedule, $stage, $subscribe, $tag, $unless_system_user, $unless_uid) {}
define schedule($alias, $audit, $before, $loglevel, $name, $noop, $notify, $period, $periodmatch, $range, $repeat, $require, $schedule, $stage, $subscribe, $tag, $weekday) {}
define service($alias, $audit, $before, $binary, $control, $enable, $ensure, $flags, $hasrestart, $hasstatus, $loglevel, $logonaccount, $logonpassword, $manifest, $name, $noop, $notify, $path, $pattern, $provider, $require, $restart, $schedule, $stage, $start, $status, $stop, $subscribe, $tag, $timeout) {}
define stage($alias, $audit, $before, $loglevel, $name, $noop, $notify, $require, $schedule, $stage, $subscribe, $tag) {}
define tidy($age, $alias, $audit, $backup, $before, $loglevel, $matches, $max_files, $name, $noop, $notify, $path, $recurse, $require, $rmdirs, $schedule, $size, $stage, $subscribe, $tag, $type) {}
define user($alias, $allowdupe, $attribute_membership, $attributes, $audit, $auth_membership, $auths, $before, $comment, $ensure, $expiry, $forcelocal, $gid, $groups, $home, $ia_load_module, $iterations, $key_membership, $keys, $loginclass, $loglevel, $managehome, $membership, $name, $noop, $notify, $password, $password_max_age, $password_min_age, $password_warn_days, $profile_membership, $profiles, $project, $provider, $purge_ssh_keys, $require, $role_membership, $roles, $salt, $schedule, $shell, $stage, $subscribe, $system, $tag, $uid) {}
define whit($alias, $audit, $before, $loglevel, $name, $noop, $notify, $require, $schedule, $stage, $subscribe, $tag) {}
function abs(Numeric $p0) {}
function abs(String $p0) {}
function alert(Array[Any] *$rest) {}
function all(Hash $p0) {}
function all(Iterable $p0) {}
function annotate(Type[Object] $p0, Any $p1) {}
function annotate(Type[Object] $p0, Any $p1, Hash[Type[Object], Hash[Pattern[/\A[a-z_]\w*\z/], Any]] $p2) {}
function annotate(Type[Object] $p0, Any $p1, Variant[Enum['clear'], Hash[Pattern[/\A[a-z_]\w*\z/], Any]] $p2) {}
function any(Hash $p0) {}
function any(Iterable $p0) {}
function assert_type(String $p0, Any $p1) {}
function assert_type(Type $p0, Any $p1) {}
function binary_file(String $p0) {}
function break() {}
function call(Object $p0) {}
function call(String $p0, Array[Any] *$rest) {}
function camelcase(Iterable[Variant[String, Numeric]] $p0) {}
function camelcase(Numeric $p0) {}
function camelcase(String $p0) {}
function capitalize(Iterable[Variant[String, Numeric]] $p0) {}
function capitalize(Numeric $p0) {}
function capitalize(String $p0) {}
function ceiling(Numeric $p0) {}
function ceiling(String $p0) {}
function chomp(Iterable[Variant[String, Numeric]] $p0) {}
function chomp(Numeric $p0) {}
function chomp(String $p0) {}
function chop(Iterable[Variant[String, Numeric]] $p0) {}
function chop(Numeric $p0) {}
function chop(String $p0) {}
function compare(Numeric $p0, Numeric $p1) {}
function compare(Numeric $p0, Variant[Timespan, Timestamp] $p1) {}
function compare(SemVer $p0, SemVer $p1) {}
function compare(String $p0, String $p1, Boolean $p2 = $optional) {}
function compare(Timespan $p0, Variant[Timespan, Numeric] $p1) {}
function compare(Timestamp $p0, Variant[Timestamp, Numeric] $p1) {}
function contain(Any $p0, Array[Any] *$rest) {}
function convert_to(Any $p0, Type $p1, Array[Any] *$rest) {}
function create_resources(Any $p0, Any $p1, Array[Any] *$rest) {}
function crit(Array[Any] *$rest) {}
function debug(Array[Any] *$rest) {}
function defined(Variant[String, Type[CatalogEntry], Type[Type[CatalogEntry]]] $p0, Array[Variant[String, Type[CatalogEntry], Type[Type[CatalogEntry]]]] *$rest) {}
function dig(Optional[Collection] $p0, Array[Any] *$rest) {}
function digest(Any $p0) {}
function downcase(Array[Variant[String, Numeric, Array[Any], Hash[Any, Any]]] $p0) {}
function downcase(Hash[Variant[String, Numeric, Array[Any], Hash[Any, Any]], Variant[String, Numeric, Array[Any], Hash[Any, Any]]] $p0) {}
function downcase(Numeric $p0) {}
function downcase(String $p0) {}
function each(Hash $p0) {}
function each(Iterable $p0) {}
function emerg(Array[Any] *$rest) {}
function empty(Binary $p0) {}
function empty(Collection $p0) {}
function empty(Numeric $p0) {}
function empty(Sensitive[String] $p0) {}
function empty(String $p0) {}
function empty(Undef $p0) {}
function epp(String $p0, Hash[Pattern[/^\w+$/], Any] $p1 = $optional) {}
function err(Array[Any] *$rest) {}
function fail(Array[Any] *$rest) {}
function file(Any $p0, Array[Any] *$rest) {}
function filter(Hash $p0) {}
function filter(Iterable $p0) {}
function find_file(Array[Array[String]] *$rest) {}
function find_file(Array[String] *$rest) {}
function find_template(Array[Array[String]] *$rest) {}
function find_template(Array[String] *$rest) {}
function flatten(Array[Any] *$rest) {}
function floor(Numeric $p0) {}
function floor(String $p0) {}
function fqdn_rand(Any $p0, Array[Any] *$rest) {}
function generate(Any $p0, Array[Any] *$rest) {}
function get(Any $p0, String $p1, Any $p2 = $optional) {}
function getvar(Pattern[/\A(?:::)?(?:[a-z]\w*::)*[a-z_]\w*(?:\.|\Z)/] $p0, Any $p1 = $optional) {}
function group_by(Array $p0) {}
function group_by(Collection $p0) {}
function hiera(String $p0) {}
function hiera(String $p0, Any $p1) {}
function hiera(String $p0, Any $p1, Any $p2 = $optional) {}
function hiera(Tuple[String, Any, Any, 1, 3] $p0) {}
function hiera_array(String $p0) {}
function hiera_array(String $p0, Any $p1) {}
function hiera_array(String $p0, Any $p1, Any $p2 = $optional) {}
function hiera_array(Tuple[String, Any, Any, 1, 3] $p0) {}
function hiera_hash(String $p0) {}
function hiera_hash(String $p0, Any $p1) {}
function hiera_hash(String $p0, Any $p1, Any $p2 = $optional) {}
function hiera_hash(Tuple[String, Any, Any, 1, 3] $p0) {}
function hiera_include(String $p0) {}
function hiera_include(String $p0, Any $p1) {}
function hiera_include(String $p0, Any $p1, Any $p2 = $optional) {}
function hiera_include(Tuple[String, Any, Any, 1, 3] $p0) {}
function import(Array[Any] *$rest) {}
function include(Any $p0, Array[Any] *$rest) {}
function index(Hash $p0) {}
function index(Iterable $p0) {}
function index(Iterable $p0, Any $p1) {}
function index(String $p0, Variant[String, Regexp] $p1) {}
function info(Array[Any] *$rest) {}
function inline_epp(String $p0, Hash[Pattern[/^\w+$/], Any] $p1 = $optional) {}
function inline_template(Any $p0, Array[Any] *$rest) {}
function join(Array $p0, String $p1 = $optional) {}
function json_data(Struct[{'path' => String[1]}] $p0, Object $p1) {}
function keys(Hash $p0) {}
function length(Binary $p0) {}
function length(Collection $p0) {}
function length(String $p0) {}
function lest(Any $p0) {}
function lookup(Struct[{'name' => Variant[String, Array[String]], 'value_type' => Optional[Type], 'default_value' => Any, 'override' => Optional[Hash[String, Any]], 'default_values_hash' => Optional[Hash[String, Any]], 'merge' => Optional[Variant[String[1], Hash[String, Scalar]]]}] $p0) {}
function lookup(Variant[String, Array[String]] $p0, Optional[Type] $p1, Optional[Variant[String[1], Hash[String, Scalar]]] $p2, Any $p3) {}
function lookup(Variant[String, Array[String]] $p0, Struct[{'value_type' => Optional[Type], 'default_value' => Any, 'override' => Optional[Hash[String, Any]], 'default_values_hash' => Optional[Hash[String, Any]], 'merge' => Optional[Variant[String[1], Hash[String, Scalar]]]}] $p1) {}
function lookup(Variant[String, Array[String]] $p0, Type $p1 = $optional, Variant[String[1], Hash[String, Scalar]] $p2 = $optional) {}
function lstrip(Iterable[Variant[String, Numeric]] $p0) {}
function lstrip(Numeric $p0) {}
function lstrip(String $p0) {}
function map(Hash $p0) {}
function map(Iterable $p0) {}
function match(Array[String] $p0, Variant[Any, Type] $p1) {}
function match(String $p0, Variant[Any, Type] $p1) {}
function max(Array $p0) {}
function max(Array[Any] *$rest) {}
function max(Array[Numeric] $p0) {}
function max(Array[Numeric] *$rest) {}
function max(Array[SemVer] $p0) {}
function max(Array[SemVer] *$rest) {}
function max(Array[String] $p0) {}
function max(Array[String] *$rest) {}
function max(Array[Timespan] $p0) {}
function max(Array[Timespan] *$rest) {}
function max(Array[Timestamp] $p0) {}
function max(Array[Timestamp] *$rest) {}
function md5(Any $p0) {}
function min(Array $p0) {}
function min(Array[Any] *$rest) {}
function min(Array[Numeric] $p0) {}
function min(Array[Numeric] *$rest) {}
function min(Array[SemVer] $p0) {}
function min(Array[SemVer] *$rest) {}
function min(Array[String] $p0) {}
function min(Array[String] *$rest) {}
function min(Array[Timespan] $p0) {}
function min(Array[Timespan] *$rest) {}
function min(Array[Timestamp] $p0) {}
function min(Array[Timestamp] *$rest) {}
function module_directory(Array[Array[String]] *$rest) {}
function module_directory(Array[String] *$rest) {}
function new(Type $p0, Array[Any] *$rest) {}
function next(Any $p0 = $optional) {}
function notice(Array[Any] *$rest) {}
function partition(Array $p0) {}
function partition(Collection $p0) {}
function realize(Any $p0, Array[Any] *$rest) {}
function reduce(Iterable $p0) {}
function reduce(Iterable $p0, Any $p1) {}
function regsubst(Variant[Array[String], String] $p0, String $p1, Variant[String, Hash[String, String]] $p2, Optional[Pattern[/^[GEIM]*$/]] $p3 = $optional, Enum['E', 'N', 'S', 'U'] $p4 = $optional) {}
function regsubst(Variant[Array[String], String] $p0, Variant[Regexp, Type[Regexp]] $p1, Variant[String, Hash[String, String]] $p2, Pattern[/^G?$/] $p3 = $optional) {}
function require(Any $p0, Array[Any] *$rest) {}
function return(Any $p0 = $optional) {}
function reverse_each(Iterable $p0) {}
function round(Numeric $p0) {}
function rstrip(Iterable[Variant[String, Numeric]] $p0) {}
function rstrip(Numeric $p0) {}
function rstrip(String $p0) {}
function sha1(Any $p0) {}
function sha256(Any $p0) {}
function shellquote(Array[Any] *$rest) {}
function size(Variant[Collection, String, Binary] $p0) {}
function slice(Hash $p0, Integer[1] $p1) {}
function slice(Iterable $p0, Integer[1] $p1) {}
function sort(Array $p0) {}
function sort(String $p0) {}
function split(Sensitive[String] $p0, Regexp $p1) {}
function split(Sensitive[String] $p0, String $p1) {}
function split(Sensitive[String] $p0, Type[Regexp] $p1) {}
function split(String $p0, Regexp $p1) {}
function split(String $p0, String $p1) {}
function split(String $p0, Type[Regexp] $p1) {}
function sprintf(Any $p0, Array[Any] *$rest) {}
function step(Iterable $p0, Integer[1] $p1) {}
function strftime(String $p0, String $p1 = $optional) {}
function strftime(Timespan $p0, String $p1) {}
function strftime(Timestamp $p0, String $p1, String $p2 = $optional) {}
function strip(Iterable[Variant[String, Numeric]] $p0) {}
function strip(Numeric $p0) {}
function strip(String $p0) {}
function tag(Any $p0, Array[Any] *$rest) {}
function tagged(Any $p0, Array[Any] *$rest) {}
function template(Any $p0, Array[Any] *$rest) {}
function then(Any $p0) {}
function tree_each(Variant[Iterator, Array, Hash, Object] $p0, Struct[{'container_type' => Optional[Type], 'include_root' => Optional[Boolean], 'include_containers' => Optional[Boolean], 'include_values' => Optional[Boolean], 'order' => Optional[Enum['breadth_first', 'depth_first']], 'include_refs' => Optional[Boolean]}] $p1 = $optional) {}
function unique(Array $p0) {}
function unique(Hash $p0) {}
function unique(Iterable $p0) {}
function unique(String $p0) {}
function unwrap(Any $p0) {}
function unwrap(Sensitive $p0) {}
function upcase(Array[Variant[String, Numeric, Array[Any], Hash[Any, Any]]] $p0) {}
function upcase(Hash[Variant[String, Numeric, Array[Any], Hash[Any, Any]], Variant[String, Numeric, Array[Any], Hash[Any, Any]]] $p0) {}
function upcase(Numeric $p0) {}
function upcase(String $p0) {}
function values(Hash $p0) {}
function versioncmp(String $p0, String $p1, Boolean $p2 = $optional) {}
function warning(Array[Any] *$rest) {}
function with(Array[Any] *$rest) {}
function yaml_data(Struct[{'path' => String[1]}] $p0, Object $p1) {}
