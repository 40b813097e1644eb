package catalog

var machine = []program{}
