"""Ops that change the values of pixels.

The colour, tone and filter ops take grey, RGB and RGBA images with the channels last, as uint8,
uint16 or floats, and a PIL image gives a PIL image. Leading axes are frames that share one draw.
White is the type's highest value, or 1 for floats. Levels in arguments count out of 255 whatever
the type. Floats are not clipped unless an op says so. Only filters and erasing change alpha.
"""
