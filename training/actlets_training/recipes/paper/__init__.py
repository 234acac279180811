"""The method of Ullah and Laptev (2012): linear SVMs on histograms of optical flow."""
