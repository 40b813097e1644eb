package catalog

var network = []program{}
