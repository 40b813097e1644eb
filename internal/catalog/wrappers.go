package catalog

var wrappers = []program{}
