package catalog

var readers = []program{}
