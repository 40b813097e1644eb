package catalog

var interpreters = []program{}
