path: reviews.csv
name: tickets
text: text
label: label
split: false
