schema: 1
extends: pin
base: {recipe: pin}
