package catalog

var clouds = []program{}
