package catalog

var forges = []program{}
