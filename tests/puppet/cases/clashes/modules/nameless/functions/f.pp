function nameless::f() {}
