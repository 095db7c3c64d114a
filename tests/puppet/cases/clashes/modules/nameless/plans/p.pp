plan nameless::p() {}
