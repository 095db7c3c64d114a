define defined {}
