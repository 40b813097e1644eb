package catalog

var containers = []program{}
