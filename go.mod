module github.com/diaglab/diaglab

go 1.26.8
