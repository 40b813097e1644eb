package catalog

var clusters = []program{}
