class nameless {}
