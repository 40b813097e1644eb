package catalog

var carriers = []program{}
