define notify {}
define rule {}
define stale {}
class early {}
