package catalog

var migrators = []program{}
