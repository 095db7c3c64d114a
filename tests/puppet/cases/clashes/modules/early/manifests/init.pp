class early {}
function early::helper() {}
